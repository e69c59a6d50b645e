//! `perch service` has the system keep the server running.

use perch_config::{Config, Places};
use perch_install::{Change, Machine, Service, State};

use crate::cli::ServiceCommand;
use crate::error::Error;
use crate::instance::Instance;
use crate::terminal;

pub async fn run(places: &Places, command: ServiceCommand) -> Result<(), Error> {
    let machine = Machine::from_env()?;
    match command {
        ServiceCommand::Install => install(places, &machine).await,
        ServiceCommand::Status => status(places, &machine).await,
        ServiceCommand::Uninstall => uninstall(&machine).await,
    }
}

async fn install(places: &Places, machine: &Machine) -> Result<(), Error> {
    let config = Config::load(places)?;
    let service = Service::perch(machine);
    let serving = Instance::serving(places);
    if service.state().await? != State::Running && serving.is_some() {
        return Err(Error::Failed("Perch is serving already, but not as a service. Stop it first.".to_owned()));
    }
    perch_install::check_address_is_free(&config.server, serving.as_ref())?;
    make(service.changes_to_install())?;
    terminal::println(&format!("Perch serves at {}", until_serving(places, &service).await?))?;
    for variable in perch_install::keys_in_variables(&config).values() {
        terminal::warn(&format!("The service does not have ${variable}. `perch setup` can store that key for it."));
    }
    explain_lingering(machine).await
}

pub async fn until_serving(places: &Places, service: &Service<'_>) -> Result<String, Error> {
    let silent =
        || Error::Failed(format!("The service has not begun to serve. See why with: {}", service.log_command()));
    Instance::until_serving(places).await.ok_or_else(silent)
}

async fn status(places: &Places, machine: &Machine) -> Result<(), Error> {
    let service = Service::perch(machine);
    let log = service.log_command();
    match service.state().await? {
        State::Missing => Err(Error::Failed("The service is not installed. Run `perch service install`.".to_owned())),
        State::Stopped => Err(Error::Failed(format!("The service is installed, but not running. See why with: {log}"))),
        State::Running => {
            let address = Instance::base_url(places).map(|url| format!(", and serves at {url}")).unwrap_or_default();
            let file = service.file();
            terminal::println(&format!(
                "The service is running{address}\nIts file: {}\nIts log: {log}",
                file.display()
            ))?;
            explain_lingering(machine).await
        }
    }
}

async fn uninstall(machine: &Machine) -> Result<(), Error> {
    for service in Service::all_installed(machine) {
        make(service.changes_to_uninstall().await?)?;
    }
    Ok(terminal::println("No service of Perch's is installed now. Your data and your panes are as they were.")?)
}

fn make(changes: Vec<Change>) -> Result<(), Error> {
    for change in changes {
        terminal::println(&change.headline())?;
        change.make()?;
    }
    Ok(())
}

async fn explain_lingering(machine: &Machine) -> Result<(), Error> {
    if machine.ends_services_at_logout().await {
        terminal::println(&format!("{} Switch it on with: loginctl enable-linger", perch_install::LINGERING))?;
    }
    Ok(())
}
