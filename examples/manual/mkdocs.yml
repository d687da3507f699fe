# Build the site, and then the agent into it:
#   mkdocs build && py-agent build agent.py --site site
site_name: py-agent
docs_dir: ../../docs
theme:
  name: readthedocs
  highlightjs: false # It would be fetched from another host.
hooks:
  - home_page.py
  - playground_links.py
