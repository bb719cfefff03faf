"""What is said about a fit: its findings, the plots and the HTML report."""
