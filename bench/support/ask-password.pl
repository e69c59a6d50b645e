# Asks for a password as ssh and sudo do, once for each line that comes through the FIFO named by its argument.

use strict;
use warnings;
use POSIX qw(ECHO TCSANOW);

sub ask_password {
    open(my $tty, '+<', '/dev/tty') or die "Cannot open /dev/tty: $!";
    my $modes = POSIX::Termios->new;
    $modes->getattr(fileno $tty);
    my $usual = $modes->getlflag;

    $modes->setlflag($usual & ~ECHO);
    $modes->setattr(fileno $tty, TCSANOW);
    syswrite($tty, 'Password: ');
    sysread($tty, my $password, 1024);

    $modes->setlflag($usual);
    $modes->setattr(fileno $tty, TCSANOW);
    close($tty);
}

open(my $triggers, '<', $ARGV[0]) or die "Cannot open the FIFO: $!";
while (<$triggers>) {
    ask_password();
    syswrite(STDOUT, "\e[H\e[JDone.\n");
}
