"""Learn: a lesson in six steps, each a small experiment on real data and a question."""

from dra_core.ui.learn import lesson

lesson.show()
