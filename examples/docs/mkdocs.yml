# Build the site, and then the agent into it:
#   mkdocs build && py-agent build agent.py --site site
site_name: Sourdough handbook
theme:
  name: mkdocs
  highlightjs: false # It would be fetched from another host.
nav:
  - Home: index.md
  - Starter: starter.md
  - Baking: baking.md
  - Troubleshooting: troubleshooting.md
