"""Whether a model sees the disease or the hospital: the experiment of Sharma et al."""
