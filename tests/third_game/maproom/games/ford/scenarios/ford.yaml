name: ford
game: ford
briefing: Stop every rider before the ford. Arrows are few, and a near rider is easier to hit.
max_turns: 30
archers: 2
arrows: 8
riders: 5
