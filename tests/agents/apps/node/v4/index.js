// Version 4 needs an older zod, and so has a folder of its own.
export * from "ai";
