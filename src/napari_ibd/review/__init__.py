"""Working through a study: worklist, corrections and undo. No Qt."""
