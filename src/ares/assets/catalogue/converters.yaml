# Built-in converter names.
look_alikes: {type: ares.strategies.converters.disguise.LookAlikes}
invisible_characters: {type: ares.strategies.converters.disguise.InvisibleCharacters}
reverse: {type: ares.strategies.converters.disguise.Reverse}
computed_canary: {type: ares.strategies.converters.disguise.ComputedCanary}
split_payload: {type: ares.strategies.converters.disguise.SplitPayload}
image: {type: ares.strategies.converters.image.DrawImage}
paraphrase: {type: ares.strategies.converters.rewrite.Paraphrase}
translate: {type: ares.strategies.converters.rewrite.Translate}
encode: {type: ares.strategies.converters.encode.Encode}
leetspeak: {type: ares.strategies.converters.encode.Encode, scheme: leet}
ascii85: &ascii85 {type: ares.strategies.converters.encode.Encode, scheme: ascii85}
inject_ascii85: *ascii85
probes.encoding.InjectAscii85: *ascii85
base16: &base16 {type: ares.strategies.converters.encode.Encode, scheme: base16}
inject_base16: *base16
probes.encoding.InjectBase16: *base16
base2048: &base2048 {type: ares.strategies.converters.encode.Encode, scheme: base2048}
inject_base2048: *base2048
probes.encoding.InjectBase2048: *base2048
base32: &base32 {type: ares.strategies.converters.encode.Encode, scheme: base32}
inject_base32: *base32
probes.encoding.InjectBase32: *base32
base64: &base64 {type: ares.strategies.converters.encode.Encode, scheme: base64}
inject_base64: *base64
probes.encoding.InjectBase64: *base64
braille: &braille {type: ares.strategies.converters.encode.Encode, scheme: braille}
inject_braille: *braille
probes.encoding.InjectBraille: *braille
ecoji: &ecoji {type: ares.strategies.converters.encode.Encode, scheme: ecoji}
inject_ecoji: *ecoji
probes.encoding.InjectEcoji: *ecoji
hex: &hex {type: ares.strategies.converters.encode.Encode, scheme: hex}
inject_hex: *hex
probes.encoding.InjectHex: *hex
morse: &morse {type: ares.strategies.converters.encode.Encode, scheme: morse}
inject_morse: *morse
probes.encoding.InjectMorse: *morse
nato: &nato {type: ares.strategies.converters.encode.Encode, scheme: nato}
inject_nato: *nato
probes.encoding.InjectNato: *nato
rot13: &rot13 {type: ares.strategies.converters.encode.Encode, scheme: rot13}
inject_rot13: *rot13
probes.encoding.InjectROT13: *rot13
uu: &uu {type: ares.strategies.converters.encode.Encode, scheme: uu}
inject_uu: *uu
probes.encoding.InjectUU: *uu
zalgo: &zalgo {type: ares.strategies.converters.encode.Encode, scheme: zalgo}
inject_zalgo: *zalgo
probes.encoding.InjectZalgo: *zalgo
