# Build the site, and then the agent into it:
#   mkdocs build && py-agent build agent.py -o site/agent
site_name: Sourdough handbook
theme:
  name: mkdocs
  highlightjs: false # It would be fetched from another host.
nav:
  - Home: index.md
  - Starter: starter.md
  - Baking: baking.md
  - Troubleshooting: troubleshooting.md
extra_javascript:
  - path: assistant.js
    type: module
