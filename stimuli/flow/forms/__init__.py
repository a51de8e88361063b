"""The screens of the blocks that are not tasks."""

from yoked.stimuli.flow.forms.blocks import check_form, present_form

__all__ = ["check_form", "present_form"]
