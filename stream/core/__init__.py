"""What every layer shares: errors, result types, settings, safe files and spreadsheets' CSV."""
