"""Results for the hospital's record system, as HL7 v2.5.1 over MLLP. See docs/hl7.md."""
