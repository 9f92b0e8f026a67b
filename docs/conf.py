"""Builds the manual into a site that also works from a disk, search included: sphinx-build docs site."""

project = html_title = "heppr"
copyright = "The heppr developers"
extensions = ["myst_parser"]
root_doc = "contents"
myst_heading_anchors = 4
html_theme = "furo"
html_copy_source = False
smartquotes = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_show_search_summary = False  # a browser fetches no page from a disk
