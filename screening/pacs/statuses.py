"""The failure statuses of PS3.7 annex C and PS3.4 C.4 that are told apart, and for which pynetdicom has no names."""

DUPLICATE = 0x0111
CLASS_NOT_SUPPORTED = 0x0122
NOT_AUTHORISED = 0x0124
UNRECOGNISED_OPERATION = 0x0211
CANNOT_COUNT_MATCHES = 0xA701
WRONG_IDENTIFIER = 0xA900

DENIED = (CLASS_NOT_SUPPORTED, NOT_AUTHORISED, UNRECOGNISED_OPERATION, CANNOT_COUNT_MATCHES, WRONG_IDENTIFIER)
"""A retrieve that ends with one of these was not even begun."""
