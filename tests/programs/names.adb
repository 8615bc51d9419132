-- SPDX-License-Identifier: GPL-2.0-or-later
procedure Names is
   Total : Integer := 0 with Volatile;

   procedure Count_Up (Rounds : Integer) with No_Inline is
   begin
      for I in 1 .. Rounds loop
         Total := I;
      end loop;
   end Count_Up;
begin
   Count_Up (300_000_000);
end Names;
