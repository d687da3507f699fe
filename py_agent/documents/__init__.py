"""Takes the text out of PDF and Office files. Only a site that reads documents has this."""
