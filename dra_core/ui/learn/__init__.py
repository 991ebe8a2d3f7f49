"""The Learn screen: a lesson in six steps on the blood sample."""
