"""A radiograph's reference standard, transferred from CT."""
