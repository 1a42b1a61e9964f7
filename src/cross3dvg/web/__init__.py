"""HTTP routes and the browser pages."""
