;; A well-behaved kind, written by hand so that tests need no wasm toolchain. It sends the chunk as
;; its request and scores every reply 0.5. A test replaces a named comment to make it misbehave.
(component
  (;import;)
  (core module $guest
    (memory (export "memory") 2)
    (;declare;)
    (global $top (mut i32) (i32.const 4096))

    ;; Results, as the canonical ABI lays them out: `info` at 0, `plan` at 64, a request at 128,
    ;; `reading` at 192, and the failure `parse` at 256. Their strings start at 512.
    (data (i32.const 0) "\00\02\00\00" "\03\00\00\00" "\03\02\00\00" "\01\00\00\00")
    (data (i32.const 68) "\04\02\00\00" "\04\00\00\00")
    (data (i32.const 96) "\01")
    (data (i32.const 208) "\00\00\00\00\00\00\e0\3f")
    (data (i32.const 256) "\01")
    (data (i32.const 512) "wat" "1" "chat")

    (func $start (;start;))
    (start $start)

    (func (export "realloc") (param i32 i32 i32) (param $size i32) (result i32)
      (global.get $top)
      (global.set $top
        (i32.and (i32.add (i32.add (global.get $top) (local.get $size)) (i32.const 7)) (i32.const -8)))
      (drop (memory.grow (i32.shr_u (local.get $size) (i32.const 16)))))

    (func (export "describe") (result i32)
      (;describe;)
      (i32.const 0))

    (func (export "configure") (param $settings i32) (param $length i32) (result i32)
      (;configure;)
      (i32.const 64))

    (func $build (export "build") (param i32 i32 i32 i32) (param $chunk i32) (param $length i32) (result i32)
      (i32.store (i32.const 128) (local.get $chunk))
      (i32.store (i32.const 132) (local.get $length))
      (;build;)
      (i32.const 128))

    (func (export "parse") (param i32 i32) (param $body i32) (param $length i32) (param i32 i32) (result i32)
      (;parse;)
      (i32.const 192))

    (func (export "identity") (param i32 i32 i32 i32) (result i32)
      (i32.const 256)))

  (core instance $core (instantiate $guest))
  (alias core export $core "memory" (core memory $memory))
  (alias core export $core "realloc" (core func $realloc))

  (type $info (record (field "name" string) (field "version" string)))
  (type $plan (record (field "path" string) (field "identity-path" (option string))
    (field "markers" (list string)) (field "graded" bool)))
  (type $bad-setting (record (field "key" (option string)) (field "message" string)))
  (type $reply (record (field "body" (list u8)) (field "headers" (list (tuple string string)))))
  (type $failure (enum "parse" "no-logprobs" "truncated"))
  (type $reading (record (field "score" (result f64 (error $failure)))
    (field "served-model" (option string))
    (field "prompt-tokens" (option u32)) (field "completion-tokens" (option u32))))

  (func $describe (result $info)
    (canon lift (core func $core "describe") (memory $memory)))
  (func $configure (param "settings" string) (result (result $plan (error $bad-setting)))
    (canon lift (core func $core "configure") (memory $memory) (realloc $realloc)))
  (func $build (param "model" string) (param "settings" string) (param "chunk" string) (result (list u8))
    (canon lift (core func $core "build") (memory $memory) (realloc $realloc)))
  (func $parse (param "settings" string) (param "reply" $reply) (result (result $reading (error $failure)))
    (canon lift (core func $core "parse") (memory $memory) (realloc $realloc)))
  (func $identity (param "reply" $reply) (result (result string (error $failure)))
    (canon lift (core func $core "identity") (memory $memory) (realloc $realloc)))

  (instance $kind
    (export "info" (type $info))
    (export "plan" (type $plan))
    (export "bad-setting" (type $bad-setting))
    (export "reply" (type $reply))
    (export "failure" (type $failure))
    (export "reading" (type $reading))
    (export "describe" (func $describe))
    (export "configure" (func $configure))
    (export "build-request" (func $build))
    (export "parse-response" (func $parse))
    (export "parse-identity" (func $identity)))
  (export "holdgate:kind/kind@1.0.0" (instance $kind)))
