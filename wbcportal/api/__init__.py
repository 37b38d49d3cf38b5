"""The API under /api/v1/. Views only parse, call an action and serialise.

They lie in the order of a smear's way: `intake`, `review`, `signing`; and beside those, `administration`.
The modules at this level are what all of them share.
"""
