"""Pages for people: the HTML report of any results, and the nightly gate's summaries."""
