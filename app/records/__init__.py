"""Speaking to a hospital's record system, by FHIR R4 and CDS Hooks."""
