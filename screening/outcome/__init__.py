"""A study's assessment: whose it is, its outcome, its signature, its trends and its place on the morning list.

Nothing here reads or writes. `assess.assess` is the one function that decides, and every output reads what it stored.
"""
