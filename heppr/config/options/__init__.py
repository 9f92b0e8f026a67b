"""The options of each study: one module holds its model, fills in its defaults and checks it.

No module here knows the whole configuration. Each check is given the items and names that it needs.
"""
