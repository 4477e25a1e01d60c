version: v2
plugins:
  - local: [go, tool, protoc-gen-go]
    out: .
    opt: module=freshet
