"""The session flow: generators that yield the steps of `yoked.stimuli.protocol`."""
