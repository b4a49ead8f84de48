"""Each API's requests, replies, streams and tool calls, to and from our records. Nothing here opens a socket."""
