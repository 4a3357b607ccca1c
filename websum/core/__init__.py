"""What every part shares: documents, results, errors, and rendering a reply within its budget."""
