"""What staff record of a patient when they acknowledge an entry on the morning list."""

from enum import StrEnum


class FollowUp(StrEnum):
    BOOKED = "booked"
    DECLINED = "declined"
    DID_NOT_ATTEND = "did_not_attend"
    UNDER_CARE = "under_care"
    """Later referrals of the patient say so, and have a heading of their own."""
    RETAKEN = "retaken"
