"""What users write by hand or export from a spreadsheet: text, tables and dates."""
