"""Everything that is made from a stored run: statistics, the terminal's table and the export formats."""
