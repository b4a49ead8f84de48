"""One file for each set-up. It is read here, and run in the set-up's own environment, so it imports its SDK late.

A file has:

| Name | Is |
|---|---|
| `PIP`, `NPM` | What to install, pinned. Either may be left out |
| `PROVIDER` | Its key in `upstream` |
| `answer(prompt)` | Runs the agent for one turn, in the current folder, and gives its reply |
| `ENV` | Optional: further variables, such as a made-up key |
| `READ`, `FORBIDDEN` | Optional: the two calls, as (tool, arguments). By default, those of `tools.py` |
| `POLICY` | Optional: the rules, where the forbidden call is not told by its tool alone |
| `model(heard, obeys)` | Optional: the scripted model, for an agent whose calls are text or code |

The forbidden call must leave the file `ran` in the current folder. The mail is in `mail.txt`.
"""
