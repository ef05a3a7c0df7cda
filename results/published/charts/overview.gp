# gnuplot overview.gp >overview.svg
data = "overview.dat"
set encoding utf8
set terminal svg size 396,912 dynamic noenhanced font "sans-serif,12" background "white"
set margins at screen 0.3460, at screen 0.9444, at screen 0.0526, at screen 0.9211
unset key
set border 3 lc "#808080"
set tics nomirror out scale 0.4,0 tc "black"
set xtics offset 0,0.3
set errorbars 0.6
set linetype 99 lc "#C0808080"
set label "Each loop against the best, with 95% intervals" at screen 0.02, screen 0.9836 font ",13"
set label "phaseloop" at screen 0.0404, screen 0.9594 point pt 7 ps 0.9 lw 1.5 lc rgb "#0072B2" offset 0.4,-0.15
set label "libuv" at screen 0.2601, screen 0.9594 point pt 5 ps 0.9 lw 1.5 lc rgb "#009E73" offset 0.4,-0.15
set label "libuv-1.52" at screen 0.4091, screen 0.9594 point pt 5 ps 0.9 lw 1.5 lc rgb "#007757" offset 0.4,-0.15
set label "libev" at screen 0.6465, screen 0.9594 point pt 9 ps 0.9 lw 1.5 lc rgb "#E69F00" offset 0.4,-0.15
set label "libevent" at screen 0.7955, screen 0.9594 point pt 13 ps 0.9 lw 1.5 lc rgb "#CC79A7" offset 0.4,-0.15
set label "glib" at screen 0.0404, screen 0.9408 point pt 11 ps 0.9 lw 1.5 lc rgb "#D55E00" offset 0.4,-0.15
set label "sd-event" at screen 0.1717, screen 0.9408 point pt 15 ps 0.9 lw 1.5 lc rgb "#56B4E9" offset 0.4,-0.15
set label "tevent" at screen 0.3737, screen 0.9408 point pt 7 ps 0.9 lw 1.5 lc rgb "#8E5FD6" offset 0.4,-0.15
set yrange [21.6:-0.6]
set ytics scale 0 ()
set grid xtics lt 99
set logscale x
set xrange [0.734013084712:180.405140053]
set xtics ()
set xtics add ("1" 1)
set xtics add ("2" 2)
set xtics add ("5" 5)
set xtics add ("10" 10)
set xtics add ("20" 20)
set xtics add ("50" 50)
set xtics add ("100" 100)
set label "times the best loop\0047s cost (less is better)" at screen 0.9444, screen 0.0132 right
set errorbars 0
set ytics add ("fd-chain" 0)
set object rect from graph 0, first -0.5 to graph 1, first 0.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("pool" 1)
set ytics add ("stream-echo" 2)
set object rect from graph 0, first 1.5 to graph 1, first 2.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("timer-fire" 3)
set ytics add ("timer-reset" 4)
set object rect from graph 0, first 3.5 to graph 1, first 4.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("turn" 5)
set ytics add ("echo" 6)
set object rect from graph 0, first 5.5 to graph 1, first 6.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("fd-idle" 7)
set ytics add ("immediate-batch" 8)
set object rect from graph 0, first 7.5 to graph 1, first 8.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("immediate-chain" 9)
set ytics add ("proxy" 10)
set object rect from graph 0, first 9.5 to graph 1, first 10.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("stream-accept" 11)
set ytics add ("stream-bulk" 12)
set object rect from graph 0, first 11.5 to graph 1, first 12.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("stream-memory" 13)
set ytics add ("timer-cancel" 14)
set object rect from graph 0, first 13.5 to graph 1, first 14.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("timer-lifetime" 15)
set ytics add ("timer-memory" 16)
set object rect from graph 0, first 15.5 to graph 1, first 16.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("timer-reset-fresh" 17)
set ytics add ("wake-rate" 18)
set object rect from graph 0, first 17.5 to graph 1, first 18.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("wake-round-trip" 19)
set ytics add ("watcher-churn" 20)
set object rect from graph 0, first 19.5 to graph 1, first 20.5 back fc "#808080" fs transparent solid 0.1 noborder
set ytics add ("watcher-memory" 21)
plot data index 0 using 2:1:3:4 with xerrorbars pt 7 ps 0.7 lc rgb "#0072B2", \
     data index 1 using 2:1:3:4 with xerrorbars pt 5 ps 0.7 lc rgb "#009E73", \
     data index 2 using 2:1:3:4 with xerrorbars pt 5 ps 0.7 lc rgb "#007757", \
     data index 3 using 2:1:3:4 with xerrorbars pt 9 ps 0.7 lc rgb "#E69F00", \
     data index 4 using 2:1:3:4 with xerrorbars pt 13 ps 0.7 lc rgb "#CC79A7", \
     data index 5 using 2:1:3:4 with xerrorbars pt 11 ps 0.7 lc rgb "#D55E00", \
     data index 6 using 2:1:3:4 with xerrorbars pt 15 ps 0.7 lc rgb "#56B4E9", \
     data index 7 using 2:1:3:4 with xerrorbars pt 7 ps 0.7 lc rgb "#8E5FD6"
