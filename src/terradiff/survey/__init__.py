"""A scene end to end: windows, objects, sites, the account, and the files that hold them."""
