"""An analyst's questions, asked of both tables: counts, totals and means by group and by month."""
