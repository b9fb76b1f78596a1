# Home world's rooms in another layout
_target_: rlexp.domains.text.home.Home
layout: [[kitchen, living room], [garden, bedroom]]
