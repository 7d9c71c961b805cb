"""How the site is doing: health checks for programs, and a page for administrators."""
