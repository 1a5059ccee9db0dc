"""A real local Ray with sample applications."""
