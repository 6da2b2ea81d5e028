"""The review page and the local server behind it. Only this package needs the ``review`` extra."""
