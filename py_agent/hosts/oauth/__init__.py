"""Signs the visitor in with OAuth, in a page or a terminal. Only a site that can has this."""
