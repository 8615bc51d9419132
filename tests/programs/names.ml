(* SPDX-License-Identifier: GPL-2.0-or-later *)
let[@inline never] count n =
  for i = 1 to n do
    ignore (Sys.opaque_identity i)
  done

let () =
  while Sys.time () < 0.2 do
    count 3000017
  done
