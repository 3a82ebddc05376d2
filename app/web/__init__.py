"""What all routes and pages share: guards, errors, forms and the frame of a page."""
