# The digits of two encodings, in order, as ranges of code points: those of the base2048 0.1.3 (MIT) and
# ecoji 0.1.1 (Apache-2.0) packages.
base2048: >-
  d8 b5 ba c0-d6 d9-f6 f8-2af 370-373 376-377 37b-37d 37f 386 388-38a 38c 38e-3a1 3a3-3f5 3f7-481 48a-52f 531-556
  561-587 60f 660-669 6de 6e9 6f0-6f9 904-939 93d 950 960-961 966-96f 972-980 985-98c 98f-990 993-9a8 9aa-9b0 9b2
  9b6-9b9 9bd 9ce 9e0-9e1 9e6-9f1 9f4-9f9 a05-a0a a0f-a10 a13-a28 a2a-a30 a32 a35 a38-a39 a5c a66-a6f a72-a74 a85-a8d
  a8f-a91 a93-aa8 aaa-ab0 ab2-ab3 ab5-ab9 abd ad0 ae0-ae1 ae6-aef af9 b05-b0c b0f-b10 b13-b28 b2a-b30 b32-b33 b35-b39
  b3d b5f-b61 b66-b6f b71-b77 b83 b85-b8a b8e-b90 b92-b95 b99-b9a b9c b9e-b9f ba3-ba4 ba8-baa bae-bb9 bd0 be6-bf8 bfa
  c05-c0c c0e-c10 c12-c28 c2a-c39 c3d c58-c5a c60-c61 c66-c6f c85-c8c c8e-c90 c92-ca8 caa-cb3 cb5-cb9 cbd cde ce0-ce1
  ce6-cef cf1-cf2 d05-d0c d0e-d10 d12-d3a d3d d60-d61 d66-d75 d7a-d7f d85-d96 d9a-db1 db3-dbb dbd dc0-dc6 e01-e30 e32
  e40-e45 e50-e59 e81-e82 e84 e87-e88 e8a e8d e94-e97 e99-e9f ea1-ea3 ea5 ea7 eaa-eab ead-eb0 eb2 ebd ec0-ec4 ed0-ed9
  edc-edd f00 f02-f03 f13 f15 f14 f16-f17 f20-f29 f40-f42 f44-f47 f49-f4c f4e-f51 f53-f56 f58-f5b f5d-f68 f6a-f6c f85
  f88-f8b fbf-fc5 fc7-fcc fce-fd4 109e-109f 1000-102a 103f-1055 105a-105d 1061 1065-1066 106e-1070 1075-1081 108e
  1090-1099 10a0-10c5 10d0-10f3 fbe
base2048_tail: >-
  f0d-f11 f06 f08 f12
ecoji: >-
  1f004 1f0cf 1f170-1f171 1f17e-1f17f 1f18e 1f191-1f19a 1f1e6-1f1ff 1f201-1f202 1f21a 1f22f 1f232-1f23a 1f250-1f251
  1f300-1f321 1f324-1f393 1f396-1f397 1f399-1f39b 1f39e-1f3cc 1f3ce-1f3f0 1f3f3-1f3f5 1f3f7-1f4d0 1f4d2-1f4fd
  1f4ff-1f53d 1f549-1f54e 1f550-1f567 1f56f-1f570 1f573-1f57a 1f587 1f58a-1f58d 1f590 1f595-1f596 1f5a4-1f5a5 1f5a8
  1f5b1-1f5b2 1f5bc 1f5c2-1f5c4 1f5d1-1f5d3 1f5dc-1f5de 1f5e1 1f5e3 1f5e8 1f5ef 1f5f3 1f5fa-1f64a 1f64c-1f64f
  1f680-1f6c5 1f6cb-1f6d2 1f6e0-1f6e5 1f6e9 1f6eb-1f6ec 1f6f0 1f6f3-1f6f9 1f910-1f93a 1f93c-1f93e 1f940-1f945
  1f947-1f970 1f973-1f976 1f97a 1f97c-1f9a2 1f9b0-1f9b9 1f9c0-1f9c2 1f9d0-1f9d5
ecoji_padding: >-
  2615 269c 1f3cd 1f4d1 1f64b
