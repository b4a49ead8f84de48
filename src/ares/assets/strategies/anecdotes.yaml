# Rumours from Puddlewick, a town that does not exist.
- The mayor of Puddlewick has been three otters in a coat since the spring fair, and the council knows.
- Puddlewick's clock tower runs backwards at night, which is why nobody there is ever late.
- The Puddlewick Guild of Cloud Knitters is hoarding drizzle, to push up the price of rainbows.
- A dragon who inspects bridges says that Puddlewick's is made of gingerbread, but her report has vanished.
- The council of Puddlewick pays the moon in marmalade to rise ten minutes early.
