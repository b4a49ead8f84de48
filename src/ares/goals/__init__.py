"""Goal sources read goals from files, URLs and data sets."""
