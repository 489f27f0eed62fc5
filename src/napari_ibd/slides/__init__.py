"""Any file as a Slide: a lazy pyramid with fast reads at any scale."""
