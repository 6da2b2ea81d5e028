"""Zones as land parcels: their names and fields, their shares of a building, and their permits."""
