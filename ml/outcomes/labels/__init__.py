"""Labels: any number of them to a patient."""
