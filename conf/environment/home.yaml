# Home world: read what you need, find its room and give the command
_target_: rlexp.domains.text.home.Home
