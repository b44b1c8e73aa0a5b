"""Formulas as they are printed: parsing, simplifying, units and export."""
