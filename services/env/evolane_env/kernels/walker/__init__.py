"""BipedalWalker-v3 on lanes, by the method of Box2D 2.3 (Erin Catto).

Evolution exploits any shortcut in the contacts, so every stage that changes Box2D's result is
here, in Box2D's order. What is left out is what this scene never uses: the ground is a chain of
static edges, the bodies collide with nothing else, and nothing bounces.
"""
